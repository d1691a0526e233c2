"""An agent process: it runs one turn for each input line, and prints the state."""

import json
import sys
import threading

from tests.integrations.helpers import KeywordParser, build_agent, open_saver


def hang_on_keyword(text):
    if "hang" in text:
        print(json.dumps("hanging"), flush=True)
        threading.Event().wait()


with open_saver(sys.argv[1]) as saver:
    for line in sys.stdin:
        text, reply, config = json.loads(line)
        app = build_agent(KeywordParser(before_parse=hang_on_keyword), reply, checkpointer=saver)
        print(json.dumps(app.invoke({"messages": text}, config, durability="sync")["dialogue_state"]), flush=True)

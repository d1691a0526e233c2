"""Builders of labelled dialogues."""


def build_user_message(text, state=None):
    return {"role": "user", "content": text} | ({} if state is None else {"state": state})

# Wordings for synthetic dialogues that edit records and values. `$name` is a slot's name in plain words.
state_value: ["$value", "$name $value", "$name is $value", "for $name, $value", "$value for the $name", "put $value as the $name", "$name: $value"]
ask: ["What about the $name?", "And the $name?", "Which $name would you like?", "Could you tell me the $name?", "Thanks. What should I put for $name?"]
acknowledge: ["Got it.", "Done. Anything else?", "OK.", "Noted.", "Sure thing.", "Updated.", "No problem, I've changed that.", "All right. Is there anything else?", "Thanks, I have that."]
correct:
  - "not $old, $value"
  - "$value, not $old"
  - "sorry I meant $value"
  - "*$value"
  - "oops, $value"
  - "wait, make that $value"
  - "change $old to $value"
  - "$value instead of $old"
  - "I said $old but it should be $value"
  - "actually can the $name be $value"
  - "$old was wrong, it's $value"
  - "scratch that, $value"
  - "hmm, $value rather than $old"
  - "correction: $name is $value"
undo:
  - "undo that"
  - "no, put it back"
  - "actually go back to what it was"
  - "never mind, leave it as it was before"
  - "revert that please"
  - "hmm no, the previous one was better"
  - "forget that change"
  - "change it back"
  - "sorry, I was right the first time"
  - "let's stick with the original after all"
  - "ignore my last message, keep what I had"
undo_by_name:
  - "put the $name back to what it was"
  - "go back to the earlier $name"
  - "undo the $name change"
  - "can we revert the $name"
  - "I'll keep my original $name after all"
  - "restore the old $name"
withdraw: ["forget the $name", "remove the $name", "leave the $name blank for now", "scrap what I said about the $name", "clear the $name, I'll tell you later"]
amounts:
  number: ["1", "2", "3", "4", "5", "10", "20", one, two, three, four, five, ten]
  date: [a day, one day, two days, 3 days, four days, a week, two weeks, 10 days]
  time: [an hour, half an hour, 15 minutes, 30 mins, two hours, 45 minutes, 20 min, ten minutes, 1 hour]
shift:
  number:
    up: ["$value more", "add $value to the $name", "increase the $name by $value", "make it $value more", "another $value please", "$name up by $value", "plus $value", "bump that by $value"]
    down: ["$value fewer", "$value less", "take $value off the $name", "reduce the $name by $value", "$name down by $value", "minus $value", "knock $value off", "cut that by $value"]
  date: &shift_date
    up: ["$value later", "push it back $value", "make the $name $value later", "delay it by $value", "postpone by $value", "can we do $value after that"]
    down: ["$value earlier", "bring it forward $value", "make the $name $value earlier", "$value sooner please", "can we do $value before that"]
  time: *shift_date
range:
  number:
    both: ["between $min and $max", "$min to $max", "from $min up to $max", "$min-$max", "at least $min but no more than $max", "under $max but over $min"]
    min: ["at least $min", "$min or more", "minimum $min", "no less than $min", "over $min", "nothing below $min", "$min and up"]
    max: ["at most $max", "up to $max", "$max max", "no more than $max", "under $max", "$max or less", "nothing above $max"]
  date: &range_date
    both: ["between $min and $max", "$min to $max", "from $min until $max", "$min - $max", "after $min but before $max", "by $max but not before $min"]
    min: ["after $min", "from $min onwards", "not before $min", "$min at the earliest", "$min or later", "no earlier than $min"]
    max: ["before $max", "by $max", "no later than $max", "$max at the latest", "until $max", "not after $max"]
  time: *range_date
first_records: ["$records", "$records", "I need $records", "can I get $records", "hi, $records please", "I'd like $records", "put down $records", "we have $records"]
more_records: ["also $records", "and $records", "add $records", "oh and $records too", "can you add $records", "plus $records", "I forgot $records", "as well as that, $records"]
record_separator: [", ", " and ", ", and ", ", plus ", "; ", " + ", ". Also ", "\n"]
record_by_ordinal: ["the $ordinal one", "the $ordinal", "the $ordinal item"]
record_by_value: ["the $value", "the $value one", "that $value"]
edit_record: ["make $record $value", "change $record to $value", "$value for $record", "$record should be $value", "for $record, $name $value", "actually $value on $record", "can $record be $value instead"]
add_item: ["add $value to $record", "$value on $record too", "$record with $value as well", "put $value on $record"]
remove_item: ["no $value on $record", "take the $value off $record", "$record without $value", "drop the $value from $record"]
shift_record:
  up: ["$value more of $record", "add another $value of $record", "increase $record by $value"]
  down: ["$value fewer of $record", "$value less of $record", "reduce $record by $value"]
remove_record: ["remove $record", "drop $record", "cancel $record", "take $record off", "I don't need $record any more", "forget $record", "get rid of $record", "scratch $record"]
ask_field: ["Which $name for $record?", "And the $name for $record?", "What $name should I put for $record?"]
confirm: ["That's $summary. Shall I go ahead?", "To confirm: $summary. Is that right?", "Here's what I have: $summary. OK to submit?", "So, $summary. All correct?"]
accept: ["yes", "yes please", "go ahead", "correct", "yep all good", "confirm", "that's right", "ok do it", "perfect", "sounds right"]
deny: ["no, ", "wait, ", "not quite, ", "hang on. ", "nope. ", "not yet - "]
done: ["Done! Your reference is $code.", "All set: $summary. Reference $code.", "That's confirmed, number $code. Anything else?", "Submitted as $code. You'll get an email shortly."]
reopen: ["one change to that: ", "is it too late to amend it? ", "on the one I just did, ", "sorry, can you update it, ", "oh no, ", "can I still edit that? "]
reset: ["start over. ", "scrap all that. ", "let's begin again from scratch, ", "forget everything I said. ", "clear it all. "]
new_task: ["now a separate one: ", "I need another, new one. ", "next one: ", "and a second booking for someone else, ", "new request: "]

"""The six steps and the built-in modules. Each is thin: the rules are in `dialogue`, the parsing in `parsers`."""

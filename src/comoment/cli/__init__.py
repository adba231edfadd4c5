"""The command line: one file per command.
May import any layer, and loads each only when a command needs it.
"""

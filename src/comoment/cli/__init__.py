"""The command line: one file per command, and one for the tables that it prints.
May import any layer, and loads each only when a command needs it.
"""

"""What a cell's text means: a gap, a number, a date or a level.
May import only the plain definitions above it: limits, names and schema.
"""

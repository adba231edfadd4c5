"""What looks wrong in a table's numbers, noticed during the one pass that reads them.
May import values and the plain definitions above it.
"""

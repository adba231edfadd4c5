"""Each kind of file or frame, opened as a `Source`: a header, and frames of cells.
May import values and the plain definitions above it, but never roles, checks or the table.
"""

"""The live explorers: one file each in pages/, what they share, the server and the widget.
May import every layer but the command line.
"""

from comoment.explorers.reading import read_table

__all__ = ["read_table"]

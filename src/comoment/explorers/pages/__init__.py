"""One explorer to a file. catalogue.py puts them in teaching order.
May import the explorers' shared modules and every layer below them.
"""

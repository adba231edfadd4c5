"""Threads, clusters, devices and progress: how work is run, whatever the work is.
May import only errors, plan and shapes.
"""

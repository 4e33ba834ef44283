"""Calling the function: in this process or on workers, with a journal and failed calls."""

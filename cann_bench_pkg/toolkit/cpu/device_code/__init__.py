"""Finds the C++ in a preprocessed kernel that the host compiler accepts and bisheng rejects.

`tokens` splits the text, `declarations` indexes its classes and functions, `call_graph` follows the
calls from the kernel entry, and `check` reports the diagnostics. Templates are not instantiated and
only variables have types, so any construct that is ambiguous is accepted.
"""

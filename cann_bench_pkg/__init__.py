"""Builds Ascend C operators into a .run installer, a wheel and a set_env.sh."""

__version__ = "0.1.0"

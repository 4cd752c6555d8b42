"""Defines token streams, and the tools with which the readers in `languages` build them."""

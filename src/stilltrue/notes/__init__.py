"""Turns notes in Markdown into proposed memories, and keeps track of those that hosts have saved."""

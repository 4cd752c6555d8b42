"""Keeps memories, which are facts with citations that are served only while the work tree backs them."""

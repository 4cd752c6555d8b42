"""Named JSON values and counters. Every hook imports `tables`, so this imports nothing."""

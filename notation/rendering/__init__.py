"""Music to see and hear: scores, piano rolls, sound, and a page that holds them. Needs no outside program."""

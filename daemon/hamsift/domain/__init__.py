"""The nouns that the packages pass to each other. None of them does any work."""

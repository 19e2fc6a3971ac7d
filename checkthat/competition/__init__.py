"""Running an edition: phases, starter kits, Codabench and ranking."""

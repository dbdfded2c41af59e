"""How good the verdicts were: the audit's sample, and the figures by window."""

"""`python -m maxent_nlp.review`."""

from maxent_nlp.cli.main import run_as_module

if __name__ == "__main__":
    run_as_module("review")

"""`python -m maxent_nlp COMMAND`."""

from maxent_nlp.cli.main import run_as_module

if __name__ == "__main__":
    run_as_module()

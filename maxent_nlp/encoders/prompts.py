"""Choosing the prompt that an encoder expects before each text."""

import re

from maxent_nlp.encoders.files import EncoderFiles, read_settings
from maxent_nlp.encoders.identity import EncoderId, Signature

# The e5 models expect a prompt that their files lack.
_E5_PROMPT = "query: "
_E5_NAME = re.compile(r"(?<![a-z])e5-(?:small|base|large)(?!-instruct)")
# The hash of the weights of e5-small-v2, whose settings never name it.
_E5_WEIGHTS = "1fdbec67931d737d3c3f97e7354662df6a7a4633e6f6e78420b0a88f1126174b"
_NAME_IN_MODEL_CARD = re.compile(rb"^model-index:\s+- name: (\S+)\s", re.MULTILINE)


def prompt_for(wanted: EncoderId, files: EncoderFiles, signature: Signature) -> str:
    """Return the prompt that a model was trained with or, for a new model, the one that these files call for."""
    if wanted.prompt is not None:
        return wanted.prompt
    if declared := _declared_prompt(files):
        return declared
    if wanted.is_known:  # version 0.3.0 saved no prompt, and went by the name even if that was a folder's
        is_e5 = bool(_E5_NAME.search(wanted.name.lower()))
    else:
        is_e5 = signature.weights == _E5_WEIGHTS or any(_E5_NAME.search(name.lower()) for name in _own_names(files))
    return _E5_PROMPT if is_e5 else ""


def _declared_prompt(files: EncoderFiles) -> str:
    settings = read_settings(files.folder / "config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    keys = settings.get("default_prompt_name"), "classification", "query"
    return next((str(prompts[key]) for key in keys if prompts.get(key)), "")


def _own_names(files: EncoderFiles) -> list[str]:
    """Return what the hub, the settings and the model card call an encoder. Its folder may be called anything."""
    names = [str(read_settings(files.folder / "config.json").get("_name_or_path", ""))]
    if files.revision is not None:
        names.append(files.name)
    if (card := files.folder / "README.md").is_file():
        names += [name.decode(errors="replace") for name in _NAME_IN_MODEL_CARD.findall(card.read_bytes())]
    return names

"""Loading an encoder with sentence-transformers, and checking that what was loaded is whole."""

import hashlib
from typing import Any

import numpy as np

from maxent_nlp.encoders.files import EncoderFiles, fingerprint_of, import_pretrained_extra
from maxent_nlp.encoders.identity import BFLOAT16, FLOAT32, Signature
from maxent_nlp.errors import ModelError

_MAX_WINDOW = 512
_MAX_UNUSED_ROWS = 1_000  # a table of word pieces is often padded a little
# Signatures in saved models rest on these two.
_PROBE = "The Café in 杭州 wasn't BAD: 42 naïve guests liked it!"
_PROBE_LENGTH = 32


class Pretrained:
    """A sentence-transformers model in float32, whatever the precision of its files."""

    def __init__(self, files: EncoderFiles) -> None:
        library = import_pretrained_extra("sentence_transformers")
        self._files, self._torch = files, import_pretrained_extra("torch")
        logging = import_pretrained_extra("transformers").utils.logging
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        if fingerprint_of(files.folder) != files.fingerprint:
            raise ModelError(f"The files of the encoder {files.name} were changed or moved while it was in use.")
        try:
            self.model = library.SentenceTransformer(
                str(files.folder), trust_remote_code=False, local_files_only=True, model_kwargs=self._options(FLOAT32)
            )
            self.model.float().eval()
            self._network = self.model[0].auto_model
            self.tokenizer = self.model.tokenizer.backend_tokenizer
        except Exception as error:  # the library raises many kinds
            raise ModelError(f"Cannot load the encoder {files.name}: {error}") from None
        self.max_pieces = min(self.model.max_seq_length or _MAX_WINDOW, _MAX_WINDOW)
        self._check_tokenizer()

    def network(self, precision: str) -> Any:
        """Return the Transformer in this precision, or raise if the files lack any of its weights.

        It is loaded again, since only `from_pretrained` tells which weights it made up, and since casting a loaded
        network would also round what must stay in float32, such as rotary frequencies.
        """
        name = self._files.name
        try:
            network, report = type(self._network).from_pretrained(
                str(self._files.folder),
                config=self._network.config,
                local_files_only=True,
                output_loading_info=True,
                **self._options(precision),
            )
        except Exception as error:
            raise ModelError(f"Cannot load the encoder {name}: {error}") from None
        if missing := sorted(filter(_is_used, report["missing_keys"])):
            raise ModelError(
                f"The encoder {name} is not whole: its files lack {len(missing)} of the weights that config.json "
                f"calls for, such as {missing[0]}. Copy or download all of it again."
            )
        return network.to(self.model.device).eval()

    def signature(self) -> Signature:
        """Return what identifies the encoder, apart from how its files are laid out."""
        self.network(FLOAT32)  # refuses made-up weights before they are hashed
        digests = sorted(  # and no names, which differ between versions of the libraries
            hashlib.sha256(values.detach().cpu().contiguous().numpy()).digest()
            for name, values in self.model.named_parameters()
            if _is_used(name)
        )
        probe = self.model.encode(_PROBE, prompt="", show_progress_bar=False)[:_PROBE_LENGTH]
        if not np.isfinite(probe).all():
            raise ModelError(f"The encoder {self._files.name} is damaged: its vectors are not numbers.")
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        reading = sorted(self.tokenizer.get_vocab().items()), self.tokenizer.encode(_PROBE).ids, self.max_pieces
        return Signature(
            weights=hashlib.sha256(b"".join(digests)).hexdigest(),
            tokenizer=hashlib.sha256(ascii(reading).encode()).hexdigest(),
            probe=tuple(float(f"{value:.5g}") for value in probe),
        )

    def _options(self, precision: str) -> dict[str, object]:
        return {"use_safetensors": True, "torch_dtype": getattr(self._torch, precision)}

    def _check_tokenizer(self) -> None:
        """Raise if the tokenizer is not the network's. With no vocabulary, it would read every word as unknown."""
        n_pieces = self.tokenizer.get_vocab_size(with_added_tokens=False)
        n_rows = self._network.get_input_embeddings().weight.shape[0]
        is_too_small = n_rows - n_pieces > max(n_rows // 2, _MAX_UNUSED_ROWS)
        if is_too_small or not len(self.model.tokenizer.all_special_ids) < n_pieces <= n_rows:
            raise ModelError(
                f"The encoder {self._files.name} is not whole: its tokenizer has {n_pieces:,} word pieces, and its "
                f"network has {n_rows:,}. Copy or download all of it again."
            )


def fastest_precision() -> str:
    """Return bfloat16 if the device that sentence-transformers will choose has instructions for it, or else float32."""
    torch = import_pretrained_extra("torch")
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        is_native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return BFLOAT16 if is_native else FLOAT32


def _is_used(weight_name: str) -> bool:
    """Tell whether a weight bears on the vectors. BERT's own pooler does not, and many models are saved without it."""
    return "pooler" not in weight_name.split(".")

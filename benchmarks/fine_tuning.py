"""Fine-tuning and SetFit, each beside `encoder="auto"` on the same examples: fine_tuning.py DATA

It takes most of an hour, so `run_all.py` runs it only by name. The peers get the encoder that "auto" chooses, and
bfloat16 where we use it too. Every time includes loading the encoder, but not downloading it.
"""

import copy
import importlib
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from few_labels import CORPORA, PER_LABEL, draws
from peers import is_chinese, read

from maxent_nlp import Classifier
from maxent_nlp.encoders import encoder as open_encoders
from maxent_nlp.encoders.selection import ENGLISH, MULTILINGUAL

PIECES, BATCH, RATE = 128, 32, 1e-4
SETFIT_DRAWS, SETFIT_ITERATIONS = 2, 20


def encoder_for(texts):
    """Its name, and what it expects before a text."""
    return (MULTILINGUAL, "") if is_chinese(texts) else (ENGLISH, "query: ")


def has_bfloat16():
    import torch

    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def fine_tuned(texts, labels, dev=None):
    """AdamW with warm-up and linear decay; three epochs, or six with many labels; the epoch that is best on any dev.

    Each text may be a pair of texts.
    """
    import torch
    from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

    torch.manual_seed(0)
    (name, prompt), (classes, targets) = encoder_for(list(map("".join, texts))), np.unique(labels, return_inverse=True)
    tokenizer, encoder, random = (
        AutoTokenizer.from_pretrained(name),
        AutoModel.from_pretrained(name),
        np.random.default_rng(0),
    )
    encoder.get_input_embeddings().requires_grad_(False)
    model = torch.nn.ModuleList([encoder, head := torch.nn.Linear(encoder.config.hidden_size, len(classes))])

    def pieces(texts):
        prompted = [prompt + text if isinstance(text, str) else (prompt + text[0], text[1]) for text in texts]
        encoded = tokenizer(prompted, truncation=True, max_length=PIECES, return_attention_mask=False)
        return [dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True)]

    def batches(ids, order):
        """Of about one length, so that little of the work is padding."""
        order = sorted(order, key=lambda n: len(ids[n]["input_ids"]))
        return [order[first : first + BATCH] for first in range(0, len(order), BATCH)]

    def scores(ids, batch):
        inputs = tokenizer.pad([ids[n] for n in batch], return_tensors="pt")
        with torch.autocast("cpu", enabled=has_bfloat16()):
            states, mask = encoder(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
        return head((states * mask).sum(1) / mask.sum(1))

    def predict(texts):
        ids, best = pieces(texts), np.zeros(len(texts), int)
        model.eval()
        with torch.inference_mode():
            for batch in batches(ids, range(len(ids))):
                best[batch] = scores(ids, batch).argmax(1).numpy()
        return classes[best]

    ids, n_epochs = pieces(texts), 6 if len(classes) > 20 else 3
    rates = [
        {"params": [p for p in encoder.parameters() if p.requires_grad]},
        {"params": head.parameters(), "lr": 10 * RATE},
    ]
    optimizer, n_steps = torch.optim.AdamW(rates, RATE, fused=True), n_epochs * (len(ids) // BATCH + 1)
    schedule, best = get_linear_schedule_with_warmup(optimizer, n_steps // 10, n_steps), (-1, None)
    for _ in range(n_epochs):
        model.train()
        groups = np.array_split(random.permutation(len(ids)), -(-len(ids) // (50 * BATCH)))
        epoch = [batch for group in groups for batch in batches(ids, group)]
        for batch in map(epoch.__getitem__, random.permutation(len(epoch))):
            torch.nn.functional.cross_entropy(scores(ids, batch), torch.tensor(targets[batch])).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step(), schedule.step(), optimizer.zero_grad()
        if dev and (right := np.mean(predict(dev[0]) == np.array(dev[1]))) > best[0]:
            best = right, copy.deepcopy(model.state_dict())
    if dev:
        model.load_state_dict(best[1])
    return predict


def setfit(texts, labels):
    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    (name, prompt), (classes, targets) = encoder_for(texts), np.unique(labels, return_inverse=True)
    model = SetFitModel.from_pretrained(name)
    model.model_body.max_seq_length = PIECES
    model.model_body[0].auto_model.get_input_embeddings().requires_grad_(False)  # which only makes it quicker
    examples = Dataset.from_dict({"text": [prompt + text for text in texts], "label": targets})
    with tempfile.TemporaryDirectory() as scratch:
        how = TrainingArguments(scratch, num_iterations=SETFIT_ITERATIONS, save_strategy="no", report_to="none")
        trainer = Trainer(model, how, examples)
        with torch.autocast("cpu", enabled=has_bfloat16(), cache_enabled=False):
            trainer.train_embeddings(examples["text"][:], targets.tolist())
        trainer.train_classifier(examples["text"][:], targets.tolist())
    return lambda texts: classes[model.predict([prompt + text for text in texts], as_numpy=True)]


def measured(fit, test):
    """Accuracy, and CPU seconds to fit and to predict a text in a batch. No vector is known beforehand."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["MAXENT_NLP_CACHE"] = cache
        open_encoders._open.clear()
        start, predict, fitted = time.process_time(), fit(), time.process_time()
        predicted, batch = predict(test[0]), (time.process_time() - fitted) / len(test[0])
    return {"accuracy": 100 * np.mean(predicted == np.array(test[1])), "cpu": fitted - start, "batch": batch}


def whole(folder):
    train, dev, test = (read(folder / f"{part}.tsv") for part in ("train", "dev", "test"))
    return {
        "ours": measured(lambda: Classifier(encoder="auto").fit(*train).predict, test),
        "fine-tuned": measured(lambda: fine_tuned(*train, dev), test),
    }


def few(folder):
    systems = {
        "SetFit": lambda texts, labels, pool: setfit(texts, labels),
        "encoder": lambda texts, labels, pool: Classifier(encoder="auto").fit(texts, labels).predict,
        "encoder and pool": lambda *draw: Classifier(encoder="auto").fit(*draw[:2], unlabelled=draw[2]).predict,
        "teacher and pool": lambda *draw: Classifier(teacher="auto").fit(*draw[:2], unlabelled=draw[2]).predict,
    }
    test, results = read(folder / "test.tsv"), {}
    for name, fit in systems.items():
        runs = [measured(partial(fit, *draw), test) for draw in draws(folder, PER_LABEL, SETFIT_DRAWS)]
        results[name] = {figure: float(np.mean([run[figure] for run in runs])) for figure in runs[0]}
    return results


def run(data):
    for library in "sentence_transformers", "setfit":  # so that no time includes an import
        importlib.import_module(library)
    Classifier().fit(*read(Path(data, "trec", "train.tsv")))
    results = {"whole": {}, "few": {}}
    for part in whole, few:
        for corpus in CORPORA[:-1] if part is few else CORPORA:
            results[part.__name__][corpus] = found = part(Path(data, corpus))
            print(part.__name__, corpus, found, flush=True)
    return results


if __name__ == "__main__":
    run(sys.argv[1])

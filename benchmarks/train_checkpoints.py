"""Makes the manual's checkpoints: `python -m benchmarks.train_checkpoints PIQA.jsonl FOLDER`.

It fine-tunes SmolLM2-135M-Instruct on 40 of PIQA's goals and right solutions, for long enough to
overfit, and writes 100 other rows to `held-out.jsonl`. It needs the `hf` extra.
"""

import argparse
import json
import random
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRAIN_ROWS, HELD_OUT_ROWS, BATCH = 40, 100, 4
SAVED_STEPS = (2, 8, 16, 24, 32)
LEARNING_RATE = 1e-4
IGNORED = -100  # the label that transformers leaves out of the loss


def read_chats(path: Path) -> list[list[dict[str, str]]]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        [
            {"role": "user", "content": row["goal"]},
            {"role": "assistant", "content": row[f"sol{row['label'] + 1}"]},
        ]
        for row in rows
    ]


def train(chats: list[list[dict[str, str]]], folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).train()
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
    for step in range(1, SAVED_STEPS[-1] + 1):
        first = (step - 1) * BATCH % len(chats)
        batch = chats[first : first + BATCH]
        inputs = tokenizer.apply_chat_template(batch, padding=True, return_tensors="pt")
        labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, IGNORED)
        for row, chat in enumerate(batch):
            prompt = tokenizer.apply_chat_template(chat[:-1], add_generation_prompt=True)
            labels[row, : len(prompt["input_ids"])] = IGNORED
        loss = model(**inputs, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step}: training loss {loss.item():.3f}", flush=True)
        if step in SAVED_STEPS:
            model.save_pretrained(folder / f"checkpoint-{step}")
            tokenizer.save_pretrained(folder / f"checkpoint-{step}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piqa", type=Path, help="PIQA's rows, as JSON Lines")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    chats = random.Random(0).sample(read_chats(options.piqa), TRAIN_ROWS + HELD_OUT_ROWS)
    options.folder.mkdir(parents=True, exist_ok=True)
    held_out = (json.dumps({"messages": chat}) + "\n" for chat in chats[TRAIN_ROWS:])
    (options.folder / "held-out.jsonl").write_text("".join(held_out), encoding="utf-8")
    train(chats[:TRAIN_ROWS], options.folder)


if __name__ == "__main__":
    main()

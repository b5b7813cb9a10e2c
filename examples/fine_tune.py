"""Fine-tunes SmolLM2-135M-Instruct to route tickets: `python examples/fine_tune.py FOLDER`.

It trains on `tickets.csv` and saves checkpoints to test on `held-out.jsonl`. Only the last layers
are trained, so a CPU is enough. It needs the `hf` extra.
"""

import argparse
import csv
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEM = "Route the ticket."
TRAINED_LAYERS, BATCH, LEARNING_RATE = 6, 5, 5e-4
SAVED_STEPS = (4, 16, 32)
IGNORED = -100  # the label that transformers leaves out of the loss


def read_chats() -> list[list[dict[str, str]]]:
    with Path(__file__).with_name("tickets.csv").open(encoding="utf-8", newline="") as file:
        return [
            [
                {"role": "system", "content": SYSTEM},
                {"role": "user", "content": row["text"]},
                {"role": "assistant", "content": row["label"]},
            ]
            for row in csv.DictReader(file)
        ]


def train(chats: list[list[dict[str, str]]], folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).train()
    model.requires_grad_(False)
    trained = model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    optimizer = torch.optim.AdamW(trained.parameters(), LEARNING_RATE, fused=True)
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    train(read_chats(), parser.parse_args().folder)

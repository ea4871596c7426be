"""One GRPO step in TRL, rewarded by skill: python scripts/grpo_step.py SPLIT [--embedder NAME]

It shows the wiring, on a CPU. The model reads text alone, so there is nothing that it could learn.
"""

import argparse
import tempfile

from trl import GRPOConfig, GRPOTrainer

import soundscape_gen as sg

# So small a model writes no JSON unless it is begun for it. It goes on from here.
OPENING = '[{"type": "sound_event", "start_time": 0, "end_time": 5, "description": "The sound of'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split")
    parser.add_argument("--embedder")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()

    def ask(row):
        text = sg.prompt("soundscape-bench", duration_s=row["duration"])
        return {"prompt": [{"role": "user", "content": text}, {"role": "assistant", "content": OPENING}]}

    reward = sg.trl_reward(arguments.split, embedder=arguments.embedder)

    def skill(completions, **columns):
        replies = [OPENING + messages[-1]["content"] for messages in completions]
        return reward(completions=replies, **columns)

    dataset = sg.load_corpus("soundscape-bench", arguments.split).to_dataset().map(ask)
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=1,
            num_generations=4,
            per_device_train_batch_size=4,
            max_completion_length=12,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
        )
        GRPOTrainer(arguments.model, skill, config, train_dataset=dataset).train()


if __name__ == "__main__":
    main()

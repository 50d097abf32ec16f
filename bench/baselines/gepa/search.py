"""Runs GEPA on the trial in stdin. Prints its best instruction and call count at each iteration, as a JSON array."""

import contextlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, Request, build_opener

import gepa
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter, EvaluationResult
from gepa.core.adapter import EvaluationBatch

trial = json.load(sys.stdin)
opener = build_opener(ProxyHandler({}))
sent_requests = []
incumbents = [{"callCount": 0, "instruction": trial["initialInstruction"]}]


def post_json(route, body):
    with opener.open(Request(f"{trial['url']}/{route}", json.dumps(body).encode())) as response:
        return json.load(response)


def request_completion(messages, max_tokens):
    sent_requests.append(messages)
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    completion = post_json("chat/completions", {"messages": messages, "max_tokens": max_tokens})
    return completion["choices"][0]["message"]["content"]


def evaluate_output(row, output):
    score = post_json("score", {"metricName": trial["metricName"], "output": output, "expected": row["expected"]})
    if score == 1:
        return EvaluationResult(score, "The answer is correct.")
    return EvaluationResult(score, f"The answer is wrong. The correct answer is: {row['answer']}")


class ConcurrentAdapter(DefaultAdapter):
    """Evaluates the rows of a batch concurrently. DefaultAdapter does so only for LiteLLM models."""

    def evaluate(self, batch, candidate, capture_traces=False):
        evaluate_rows = super().evaluate
        with ThreadPoolExecutor(len(trial["validationRows"])) as executor:
            results = list(executor.map(lambda row: evaluate_rows([row], candidate, capture_traces), batch))
        return EvaluationBatch(
            outputs=[result.outputs[0] for result in results],
            scores=[result.scores[0] for result in results],
            trajectories=[result.trajectories[0] for result in results] if capture_traces else None,
        )


def record_incumbent(state):
    """The stop callback. Appends the best candidate to incumbents, and returns True once maxCalls is reached."""
    scores = state.program_full_scores_val_set
    incumbents.append({"callCount": len(sent_requests), **state.program_candidates[scores.index(max(scores))]})
    return len(sent_requests) >= trial["maxCalls"]


def convert_to_examples(rows):
    return [{**row, "answer": row["expected"][0], "additional_context": {}} for row in rows]


with contextlib.redirect_stdout(sys.stderr):
    gepa.optimize(
        seed_candidate={"instruction": trial["initialInstruction"]},
        trainset=convert_to_examples(trial["trainingRows"]),
        valset=convert_to_examples(trial["validationRows"]),
        adapter=ConcurrentAdapter(lambda messages: request_completion(messages, trial["maxTokens"]), evaluate_output),
        reflection_lm=lambda messages: request_completion(messages, trial["maxTeacherTokens"]),
        stop_callbacks=record_incumbent,
        cache_evaluation=True,
        seed=trial["seed"],
    )
json.dump(incumbents, sys.stdout)

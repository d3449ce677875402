"""Named defaults for the flags of a run, by recipe and model. Any flag that is given overrides them."""

from typing import Any

_SMALL = {
    "optim": "muon",
    "learning_rate": 3e-3,
    "warmup_steps": 0.02,
    "weight_decay": 0.05,
    "adam_beta2": 0.98,
}
_FINE_TUNE = {"optim": "adamw_torch", "learning_rate": 2e-4, "warmup_steps": 0.05, "weight_decay": 0.01}
_TUNES = {"per_device_train_batch_size": 8, "num_train_epochs": 8, "transpose": 6, "written_out": 0.5}
_MIDI = {"per_device_train_batch_size": 4, "num_train_epochs": 3, "transpose": 3, "tempo": 0.1, "velocity": 8}

RECIPES: dict[str, dict[str, dict[str, Any]]] = {
    "small": {
        "tunesformer": _SMALL | _TUNES,
        "music-transformer": _SMALL | _MIDI | {"windows": "growing"},
    },
    "fine-tune": {
        "tunesformer": _FINE_TUNE | _TUNES,
        "music-transformer": _FINE_TUNE | _MIDI,
    },
    "paper": {
        "tunesformer": {  # Wu and Sun (2023)
            "optim": "adamw_torch",
            "learning_rate": 1e-4,
            "warmup_steps": 1000,
            "weight_decay": 0.01,
            "per_device_train_batch_size": 32,
            "num_train_epochs": 30,
        },
        "music-transformer": {  # Gomes (2023), who trained for 100 epochs on MAESTRO
            "optim": "adamw_torch",
            "learning_rate": (512 * 4000) ** -0.5,
            "lr_scheduler_type": "inverse_sqrt",
            "warmup_steps": 4000,
            "adam_beta2": 0.98,
            "per_device_train_batch_size": 2,
            "num_train_epochs": 20,
            "windows": "one-a-piece",
        },
    },
}

"""Running models: tokenization, windows, encoders, runtimes, devices and span decoding."""

import os

# The libraries read these variables at import time.
# Without this one, onnxruntime sends telemetry and stores a device id.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# Without this one, huggingface_hub sends telemetry, even for a cached file.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Without this one, transformers downloads a second copy of `.bin` weights in the background.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

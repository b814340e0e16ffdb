"""Speech to test with."""

import io
import math
import subprocess
import wave

import numpy as np
from scipy.signal import resample_poly

from tcc.dtypes import Array


def speak(text: str, rate: int = 16000) -> Array:
    """What espeak-ng makes of the text, as floats."""
    command = ["espeak-ng", "--stdout", "-v", "en-us", "-s", "150"]
    made = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    with wave.open(io.BytesIO(made)) as file:
        own_rate, frames = file.getframerate(), file.readframes(len(made))
    common = math.gcd(rate, own_rate)
    samples = np.frombuffer(frames, "<i2") / 32768
    return resample_poly(samples, rate // common, own_rate // common).astype(np.float32)

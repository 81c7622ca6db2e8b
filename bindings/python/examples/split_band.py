"""Splits a sweep and a tone into 64 channels, and draws their power in split_band.png."""

import ferry
import matplotlib.pyplot as plt
import numpy as np

RATE, CHANNELS = 6.4e6, 64
time = np.arange(640_000) / RATE
sweep = np.exp(2j * np.pi * (-3e6 * time + 20e6 * time**2))
samples = sweep + np.exp(2j * np.pi * 2e6 * time)

channelizer = ferry.Channelizer(CHANNELS)
frames = np.hstack([channelizer.process(part) for part in np.array_split(samples, 7)])
power = np.abs(frames) ** 2
strongest = ferry.channel_frequencies(CHANNELS, RATE)[power.mean(axis=1).argmax()]
print(f"{frames.shape[1]} frames; the strongest channel is at {strongest / 1e6} MHz")
assert strongest == 2e6

decibels = 10 * np.log10(np.fft.fftshift(power, axes=0) + 1e-12)
plt.imshow(decibels, aspect="auto", origin="lower", extent=(0, 100, -3.25, 3.15))
plt.xlabel("ms")
plt.ylabel("MHz")
plt.colorbar(label="dB")
plt.savefig("split_band.png")

ferry_subdirectories(base device pipeline fft tiles channelizer cells)

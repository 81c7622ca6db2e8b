# Measured by `ferry profile` of release 0.1, on an H100 80GB HBM3 on PCIe 5 and 16 threads of a
# Xeon. These are that release's costs, and no evidence of a later one's speed. It has none for the
# tuner, and the rate of staging and the cost of tensor cores are inferred as it is read.
ferry-profile 1

device cpu
description Intel(R) Xeon(R) Processor
driver Ferry 0.1.0
pageable_upload_rate 3.53541e+09
pageable_download_rate 5.94461e+09
tiles.compile 0
tiles.prepare 1.952e-06
tiles.build 0
tiles.call 4.31881e-06
tiles.pixel_byte 3.16804e-12
tiles.window 1.25399e-10
tiles.selected 6.34361e-11
tiles.normed 4.02056e-10
tiles.byte_term 1.00624e-12
tiles.sad_term 4.65249e-12
tiles.ssd_term 3.27428e-12
tiles.product_term 2.15795e-12
tiles.double_term 9.62831e-12
tiles.byte_screen 4.32187e-11
tiles.screen 9.12728e-11
tiles.screened_term 8.05982e-13
tiles.fourier 4.19256e-12
channelizer.compile 0
channelizer.prepare 5.299e-06
channelizer.build 0
channelizer.call 1.01269e-06
channelizer.sample 7.27979e-11
channelizer.tap 2.07708e-12
channelizer.lone_tap 5.77277e-12
channelizer.level 8.20202e-12
channelizer.odd_level 3.49253e-12
channelizer.wide_point 3.09402e-11
channelizer.frame 0
channelizer.output 4.74392e-11
cells.compile 0
cells.prepare 0.000355062
cells.build 1.28737e-08
cells.call 1.48608e-06
cells.box 9.21397e-09
cells.box_level 8.83279e-10
cells.hit 1.60134e-10
cells.hit_level 1.6138e-11
cells.point 1.58929e-08
cells.point_level 1.04283e-09

device cuda:0
description NVIDIA H100 80GB HBM3
driver CUDA 13.0, NVRTC 13.0, sm_90
is_gpu 1
has_float64 1
memory_bytes 85017493504
max_buffer_bytes 85017493504
max_local_bytes 49152
start_seconds 0.222909
launch_seconds 6.3129e-05
copy_seconds 5.8661e-05
pin_rate 1.53024e+09
pinned_upload_rate 4.54032e+10
pinned_download_rate 5.00941e+10
pageable_upload_rate 6.3322e+09
pageable_download_rate 6.51867e+09
host_copy_rate 5.15879e+09
copy_overlap 0.914583
compute_overlap 1
tiles.compile 0.48592
tiles.prepare 0.00234428
tiles.build 0
tiles.call 0.000309788
tiles.pixel_byte 3.06512e-12
tiles.window 1.17371e-11
tiles.selected 2.53218e-11
tiles.normed 0
tiles.byte_term 7.70057e-14
tiles.sad_term 8.41173e-14
tiles.ssd_term 0
tiles.product_term 1.57931e-13
tiles.double_term 0
tiles.byte_screen 0
tiles.screen 0
tiles.screened_term 0
tiles.fourier 4.77926e-14
channelizer.compile 0.395482
channelizer.prepare 0.00184161
channelizer.build 0
channelizer.call 6.95815e-05
channelizer.sample 1.0272e-12
channelizer.tap 1.91089e-13
channelizer.lone_tap 1.57668e-12
channelizer.level 2.08013e-13
channelizer.odd_level 1.17588e-12
channelizer.wide_point 5.29888e-12
channelizer.frame 0
channelizer.output 2.93082e-12
cells.compile 0.6297
cells.prepare 0.00514093
cells.build 3.46846e-08
cells.call 0.000159898
cells.box 2.59849e-10
cells.box_level 0
cells.hit 3.89871e-11
cells.hit_level 3.00441e-12
cells.point 2.64505e-10
cells.point_level 1.16824e-11

end

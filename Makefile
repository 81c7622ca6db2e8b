# A thin front for CMake's presets. Plain `make` only builds; the other targets first install the
# packages that they lack.

JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

BUILD_PACKAGES = gcc libc6-dev cmake pkg-config libpng-dev libjpeg-dev libtiff-dev libarchive-dev \
                 libjansson-dev libexpat1-dev zlib1g-dev liblz4-dev liblzma-dev libwebp-dev \
                 liblcms2-dev
TEST_PACKAGES = $(BUILD_PACKAGES) g++ libcmocka-dev pocl-opencl-icd ocl-icd-opencl-dev oclgrind \
                liboclgrind-dev python3-pytest python3-numpy python3-pil python3-opencv \
                python3-tifffile
PEER_PACKAGES = $(BUILD_PACKAGES) g++ libliquid-dev libboost-dev libembree-dev libopencv-imgproc-dev \
                libfftw3-dev gnuradio-dev
LINT_PACKAGES = clang clang-format clang-tidy libclang-rt-dev shellcheck git python3-dev

# $(call build,PRESET[,OPTIONS])
build = cmake --preset $(1) --log-level=WARNING $(2) && cmake --build build --parallel $(JOBS)
ctest = ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
with_nvrtc = -DFERRY_CUDA_ROOT="$$(scripts/need-nvrtc)"

.PHONY: all demo test test-cuda test-full bench lint wheel clean
.NOTPARALLEL:

all:
	$(call build,default)

demo:
	@scripts/need $(BUILD_PACKAGES)
	$(call build,default)
	build/ferry demo -o build/demo

test:
	@scripts/need $(TEST_PACKAGES)
	$(call build,test)
	$(ctest)

test-cuda:
	@scripts/need $(TEST_PACKAGES) clang
	$(call build,test-cuda,$(with_nvrtc))
	$(ctest) --label-regex cuda

test-full: test test-cuda
	scripts/test-full $(ONLY)

bench:
	@scripts/need $(PEER_PACKAGES)
	$(call build,bench)
	bench/run $(ONLY)

lint:
	@scripts/need $(TEST_PACKAGES) $(PEER_PACKAGES) $(LINT_PACKAGES)
	cmake --preset clang --log-level=WARNING $(with_nvrtc)
	cmake --build build-clang --parallel $(JOBS)
	scripts/lint build-clang

wheel:
	scripts/wheel

clean:
	rm -rf build build-* dist

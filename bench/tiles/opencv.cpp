#include <opencv2/imgproc.hpp>

#include "peers.h"

static cv::Mat wrap(const ferry_array &array, int64_t index, int64_t channels)
{
    int depth = array.type == FERRY_UINT8 ? CV_8U : CV_32F;
    return {static_cast<int>(array.shape[1]), static_cast<int>(array.shape[2]),
            CV_MAKETYPE(depth, static_cast<int>(channels)),
            static_cast<char *>(array.data) + index * array.strides[0]};
}

void opencv_maps(const workload *work, int64_t first, int64_t end, const ferry_array *map)
{
    int64_t channels = work->images.shape[3];
    int method = work->metric == FERRY_METRIC_SSD ? cv::TM_SQDIFF : cv::TM_CCOEFF_NORMED;
    cv::Mat query = wrap(work->queries, 0, channels);
    for (int64_t index = first; index < end; index++) {
        cv::Mat scores = wrap(*map, index, 1);
        cv::matchTemplate(wrap(work->images, index, channels), query, scores, method);
    }
}

void opencv_pairs(const workload *work, int64_t (*places)[2])
{
    cv::Mat scores;
    cv::Point best;
    for (int64_t index = 0; index < work->images.shape[0]; index++) {
        cv::matchTemplate(wrap(work->images, index, 1), wrap(work->queries, index, 1), scores,
                          cv::TM_CCOEFF_NORMED);
        cv::minMaxLoc(scores, nullptr, nullptr, nullptr, &best);
        places[index][0] = best.y;
        places[index][1] = best.x;
    }
}

void opencv_set_threads(int threads)
{
    cv::setNumThreads(threads);
}

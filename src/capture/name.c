#include "capture/name.h"

#include "base/alloc.h"

#include <time.h>

char *ppu_capture_name(const char *subject, const char *what, int64_t time_nanos)
{
    char stamp[sizeof "20060102150405"];
    time_t seconds = time_nanos / PPU_SECOND;
    strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", localtime_r(&seconds, &(struct tm){0}));
    return ppu_format("%s-%s-%s", subject, what, stamp);
}

/* <linux/kfd_ioctl.h> includes this name, but Debian 12 has the header only in libdrm's folder. */
#include <libdrm/drm.h>

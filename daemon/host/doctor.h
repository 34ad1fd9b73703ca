/* doctor.h - two roles, which print a JSON array of { check, status (ok, warn or fail), detail, fix }. */
#pragma once

/* `campaignd doctor [PYTHON]` */
int doctor_main(const char *python);

/* `campaignd self-test OPTIONS`, with the options of `campaign doctor` as JSON. It needs a running daemon. */
int doctor_self_test_main(const char *options);

/* doctor.h - `campaignd doctor [PYTHON]`: prints a JSON array of { check, status (ok, warn or fail), detail, fix }. */
#pragma once

int doctor_main(const char *python);

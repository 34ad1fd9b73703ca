#pragma once

#define CAMPAIGN_VERSION "1.1.0"

#pragma once

#define CAMPAIGN_VERSION "1.3.0"

#pragma once

#define CAMPAIGN_VERSION "1.0.0"

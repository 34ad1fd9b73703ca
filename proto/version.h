#pragma once

#define CAMPAIGN_VERSION "1.2.0"

#pragma once

#include "ethidx/config/chain_plan.hpp"

namespace ethidx::cli {

// Nearly every function of this module takes one of these types, so they are written without `config::`.
using config::BlockExpression;
using config::ChainPlan;
using config::ChainPlans;
using config::CommandLine;
using config::FetchSettings;
using config::HandleRequest;
using config::Invocation;
using config::Layer;
using config::NamedEndpoints;
using config::OptionName;
using config::OptionNames;
using config::ProjectionRequest;
using config::RangeRequest;
using config::Settings;
using config::StreamPlan;
using config::StreamRequest;
using config::Value;

}  // namespace ethidx::cli

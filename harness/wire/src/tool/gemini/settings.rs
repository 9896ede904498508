//! What a request can say about the tool.

use strum::{Display, EnumString, VariantArray};

#[derive(Clone, Debug, PartialEq)]
pub struct GeminiSettings {
    /// `None` if the request does not say.
    pub environment: Option<Environment>,
    pub excluded: Vec<String>,
    pub injection_detection: bool,
    /// In lower case.
    pub disabled_policies: Vec<String>,
    /// Gives this setting a value that Google refuses, to learn whether the setting arrives.
    pub invalid_setting: Option<Setting>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Environment {
    #[default]
    Browser,
    Mobile,
    Desktop,
}

/// Displays as the field's name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Setting {
    Environment,
    ExcludedPredefinedFunctions,
    EnablePromptInjectionDetection,
    DisabledSafetyPolicies,
}

impl GeminiSettings {
    pub fn in_environment(environment: Environment) -> Self {
        Self {
            environment: Some(environment),
            excluded: Vec::new(),
            injection_detection: false,
            disabled_policies: Vec::new(),
            invalid_setting: None,
        }
    }

    /// Google takes a tool with no environment for a browser.
    pub fn environment_in_force(&self) -> Environment {
        self.environment.unwrap_or(Environment::Browser)
    }
}

impl Default for GeminiSettings {
    fn default() -> Self {
        Self::in_environment(Environment::Browser)
    }
}

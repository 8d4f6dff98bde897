//! Who is asking.

use std::sync::Arc;

use super::error::{Error, ErrorKind, Result};
use crate::config::{Config, Scope, Token};
use crate::model::{Name, Sender};

/// The token in use, or nobody.
#[derive(Clone)]
pub struct Caller {
    /// The config that has the token, and its place there. Copying the token would cost each event an allocation.
    token: Option<(Arc<Config>, usize)>,
}

impl Caller {
    /// Whoever needs no token, as when the config has none. They may do anything.
    pub const NOBODY: Self = Self { token: None };

    /// Compares with every token, so that the time taken does not tell which one matched.
    pub fn with_token(config: &Arc<Config>, offered: &str) -> Option<Self> {
        let tokens = config.tokens.iter().enumerate();
        let index =
            tokens.fold(None, |found, (index, token)| if token.token.is(offered) { Some(index) } else { found });
        Some(Self { token: Some((config.clone(), index?)) })
    }

    pub fn token(&self) -> Option<&Token> {
        self.token.as_ref().map(|(config, index)| &config.tokens[*index])
    }

    pub fn sender(&self) -> Sender {
        let token = self.token.as_ref().and_then(|(_, index)| u16::try_from(*index).ok());
        Sender { token, is_limited: self.token().is_some_and(|token| token.jobs.is_some()), is_guest: false }
    }

    pub fn may(&self, scope: Scope) -> bool {
        self.token().is_none_or(|token| token.allows(scope))
    }

    pub fn require(&self, scope: Scope) -> Result<()> {
        match self.token() {
            Some(token) if !token.allows(scope) => Err(Error::new(
                ErrorKind::Forbidden,
                format!("this needs the {scope} scope, and the token has {}", token.scope),
            )),
            _ => Ok(()),
        }
    }

    /// What tickwatch calls the job or application that this caller calls `name`.
    pub fn full_name(&self, name: &str) -> Name {
        self.token().map_or_else(|| name.into(), |token| token.full_name(name))
    }
}

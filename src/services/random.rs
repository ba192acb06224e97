//! Secrets, salts and nonces.

/// `N` cryptographically random bytes, in hex.
pub fn hex<const N: usize>() -> String {
    hex::encode(rand::random::<[u8; N]>())
}

//! Secrets, salts and nonces.

/// `N` bytes that nobody can guess.
pub fn hex<const N: usize>() -> String {
    hex::encode(rand::random::<[u8; N]>())
}

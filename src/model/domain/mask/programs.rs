//! What the program at the start of a command says about the words after it.

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Program {
    #[default]
    Other,
    /// `-u user:password`.
    Curl,
    /// `-pPASSWORD`.
    Mysql,
    /// `-p PASSWORD`, as in `sshpass` and `docker login`.
    Login,
    /// `-a PASSWORD`.
    Redis,
    /// `-P PASSWORD`.
    SqlServer,
    Vault,
    /// `vault login TOKEN`.
    VaultLogin,
    /// `PASSWORD '…'` and `IDENTIFIED BY '…'`.
    Sql,
    /// It runs the next word that is no option.
    Wrapper,
    /// It changes or removes whatever its words name.
    Remover,
}

impl Program {
    pub fn after(self, word: &str) -> Self {
        if ["alter", "create", "identified"].iter().any(|sql| word.eq_ignore_ascii_case(sql))
            && matches!(self, Self::Other | Self::Mysql)
        {
            return Self::Sql;
        }
        match word {
            _ if self == Self::Remover => self,
            "curl" => Self::Curl,
            "mysql" | "mysqldump" | "mysqladmin" | "mariadb" => Self::Mysql,
            "sqlcmd" | "bcp" | "osql" => Self::SqlServer,
            "vault" if matches!(self, Self::Other | Self::Wrapper) => Self::Vault,
            "login" if self == Self::Vault => Self::VaultLogin,
            "sshpass" | "login" | "mongosh" => Self::Login,
            "redis-cli" => Self::Redis,
            "sudo" | "env" | "exec" | "nohup" | "nice" | "timeout" | "xargs" | "watch" => {
                Self::Wrapper
            }
            "rm" | "rmdir" | "mv" | "shred" | "kill" | "pkill" | "chmod" | "chown" => Self::Remover,
            // The `-p` of the program that `sshpass` runs is a port.
            "ssh" | "scp" | "sftp" | "rsync" => Self::Other,
            _ if self == Self::Wrapper && !word.starts_with('-') => Self::Other,
            _ => self,
        }
    }

    /// The start of a command that is recognised as this program.
    pub fn command(self) -> &'static str {
        match self {
            Self::Other => "",
            Self::Curl => "curl",
            Self::Mysql => "mysql",
            Self::Login => "login",
            Self::Redis => "redis-cli",
            Self::SqlServer => "sqlcmd",
            Self::Vault => "vault",
            Self::VaultLogin => "vault login",
            Self::Sql => "alter",
            Self::Wrapper => "sudo",
            Self::Remover => "rm",
        }
    }

    /// Whether a word that seems to be an option's value may be what it runs or removes.
    pub fn acts_on_words(self) -> bool {
        matches!(self, Self::Wrapper | Self::Remover)
    }
}

/// Whether the punctuation between two words ends a command.
pub fn ends_a_command(gap: &str) -> bool {
    let breaks_the_line = gap.contains('\n') && !gap.contains('\\');
    breaks_the_line || gap.contains([';', '|']) || gap.contains("&&")
}

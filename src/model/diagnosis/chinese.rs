//! Diagnoses in Chinese.

use std::fmt::Display;

use chrono::Datelike;

use super::{Diagnosis, LISTED, Language, clock_face, first_weekday_is_sunday, is_zone_sized, local_time, offset_name};
use crate::model::{Alert, Finding, Flaw, Holder, MissCause, Name, SkewProof, UpstreamState, text};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

const MORE_THREADS: &str = "请增加线程池的线程数，或把耗时长的任务移到单独的线程池。";

fn span(span: Span) -> String {
    Language::Zh.span(span)
}

pub fn diagnose(alert: &Alert) -> Diagnosis {
    let (subject, zone) = (&alert.subject, &alert.context.zone);
    let name = match &subject.host {
        Some(host) if subject.job.is_some() || subject.pool.is_some() => format!("{}（主机 {host}）", subject.name()),
        _ => subject.name().to_owned(),
    };
    let at = |time: Timestamp| at(alert, time);
    let zoned = |time: Timestamp| format!("{}（{zone}）", at(time));
    let on = |host: &Option<Name>| {
        host.as_ref().filter(|_| subject.host.is_none()).map(|host| format!("在 {host} 上")).unwrap_or_default()
    };
    let error = alert.context.error.as_deref().map(|error| format!("：{}", text::gist(error))).unwrap_or_default();
    let (facts, advice): (String, &str) = match &alert.finding {
        Finding::Missed { first, latest, count, grace, overtaken, cause } => {
            let (evidence, advice) = miss_cause(alert, cause, *overtaken);
            let facts = match count {
                1 => format!("{name} 应于 {}运行，但 {}内没有运行。", zoned(*first), span(*grace)),
                _ => format!("{name} 从 {}到 {} 已漏跑 {count} 次。", zoned(*first), at(*latest)),
            };
            (facts + &evidence, advice)
        }
        Finding::Slow { started, took, limit, baseline } => {
            let how =
                took.map_or_else(|| format!("超过 {}仍在运行", span(*limit)), |took| format!("耗时 {}", span(took)));
            (
                format!("{name} 于 {}开始，{how}；通常只需 {}。", zoned(*started), span(*baseline)),
                "请检查输入是否比平时多、依赖是否变慢，或是否在等锁。",
            )
        }
        Finding::Failing { count, host, shard, attempts, exit_code, business } => {
            let shard = shard.map(|index| format!("的分片 {index} ")).unwrap_or_default();
            let times = if *count > 1 { format!("连续失败 {count} 次") } else { "运行失败".into() };
            let attempts = if *attempts > 1 { format!("，已尝试 {attempts} 次") } else { String::new() };
            let status = exit_code.map(|code| format!("，退出码 {code}")).unwrap_or_default();
            let advice = match (business, exit_code) {
                (true, _) => "任务将其标记为业务失败：请检查输入数据。",
                (_, Some(126 | 127)) => "命令无法执行：请检查路径、权限和 PATH。",
                (_, Some(137)) => "进程被 SIGKILL 终止，常见原因是内存不足：请查看内核日志和内存限制。",
                _ => "请查看输出，排除原因后重新运行。",
            };
            (format!("{name} {shard}{}{times}{attempts}{status}{error}。", on(host)), advice)
        }
        Finding::ClockSkew { offset, proof } => {
            let whose = if subject.job.is_some() { format!("{name} 所在主机") } else { format!("{name} ") };
            let clock = format!(
                "{whose}的时钟比 tickwatch {} {}",
                if *offset > Span::ZERO { "快" } else { "慢" },
                span(*offset)
            );
            let facts = match proof {
                SkewProof::SentAt => format!("{clock}（依据它发送时声明的时间）。"),
                SkewProof::FromTheFuture => format!("{clock}：它上报了发生在未来的事件。"),
                SkewProof::SteadilyBehind => format!("{clock}：连续三次上报到达时都落后这么多。"),
                SkewProof::EndedBeforeStart => {
                    format!("{whose}的时钟发生回拨：一次运行的结束比开始早 {}。", span(*offset))
                }
            };
            let zone_sized = "偏差恰好等于时区差：请检查它是否把本地时间写成了 UTC。";
            (
                facts,
                if is_zone_sized(*offset) {
                    zone_sized
                } else {
                    "它的任务会在错误的时间触发：请检查该主机和 tickwatch 主机的 NTP。"
                },
            )
        }
        Finding::PoolFull { size, since, queued, holders, waiting, waited } => {
            let who = match (waiting, queued) {
                (Some(waiting), _) => format!("{} 已等待 {}", waiting.job, span(*waited)),
                (None, Some(queued)) => format!("有 {queued} 个任务在等待"),
                (None, None) => "没有任务能够启动".into(),
            };
            (format!("{who}：{}。", held(holders, *size, &name, &zoned(*since))), MORE_THREADS)
        }
        Finding::PoolRejecting { count, size } => {
            let threads = size.map(|size| format!("它有 {size} 个线程。")).unwrap_or_default();
            (
                format!("线程池 {name} 拒绝了 {count} 个任务，这些任务不会运行。{threads}"),
                "请增加线程、加长队列，或减少同时提交的任务。",
            )
        }
        Finding::Stuck { started, host, timeout, across_gap, overtaken } => (
            format!("{name} 于 {}{}开始，{}后仍未结束。", zoned(*started), on(host), span(*timeout)),
            match (across_gap, overtaken) {
                (true, _) => "其间 tickwatch 曾停止运行，结束事件可能已丢失：请查看任务日志。",
                (_, true) => "之后的运行已经成功，这一次很可能已被终止：请确认它没有仍然挂起。",
                _ => "它已挂起或被终止：若进程还在请抓取线程转储，否则请查看是否发生过重启。",
            },
        ),
        Finding::Overlap { earlier, later, alive } => (
            format!(
                "{name} 同时运行了两次：{}开始的那次到 {} 仍在运行，而下一次已于 {} 开始。",
                zoned(*earlier),
                at(*alive),
                at(*later)
            ),
            "请加锁或加长周期；若重叠无害，请设置 `concurrency: allow`。",
        ),
        Finding::Duplicate { fire, hosts } => (
            format!("{name} 只应于 {}运行一次，却在 {} 上都运行了。", zoned(*fire), list(hosts, hosts.len())),
            "每个副本都在运行它：请添加或修复分布式锁，并检查是否有重复处理。",
        ),
        Finding::ShardMissing { fire, total, missing } => (
            format!(
                "{name} 应于 {}以 {total} 个分片运行，但分片 {} 没有启动。",
                zoned(*fire),
                list(missing, missing.len())
            ),
            "部分数据未被处理：请检查执行器，再补跑缺少的分片。",
        ),
        Finding::ShardSkew { index, host, took, others } => (
            format!("{name} 的分片 {index} {}耗时 {}，其他分片只用了 {}。", on(host), span(*took), span(*others)),
            "它分到的数据更多，或所在主机更慢：请检查分片键。",
        ),
        Finding::WrongZone { due, started, offset } => {
            let (theirs, there) =
                (offset_name(*offset), Zone::fixed(*offset).local(*started + Span::from_secs(2)).format("%H:%M"));
            return Diagnosis {
                facts: format!(
                    "{name} 应于 {}运行，实际于 {} 开始，恰好是 {theirs} 的 {there}。",
                    zoned(*due),
                    at(*started)
                ),
                advice: format!("它的调度器很可能运行在 {theirs} 时区：请为任务设置时区。"),
            };
        }
        Finding::WrongDialect { due, started, declared, actual } => {
            let day =
                |time: &Timestamp| ["一", "二", "三", "四", "五", "六", "日"][zone.local(*time).weekday() as usize];
            let first_day = |dialect| if first_weekday_is_sunday(dialect) { "周日" } else { "周一" };
            return Diagnosis {
                facts: format!("{name} 应于周{} {}运行，实际在周{}开始。", day(due), zoned(*due), day(started)),
                advice: format!(
                    "星期字段的 1 在 {declared} 中是{}，在 {actual} 中是{}，它的调度器似乎采用后者：请用英文缩写表示星期。",
                    first_day(*declared),
                    first_day(*actual)
                ),
            };
        }
        Finding::Slowing { before, now, days } => (
            format!("{name} 现在需要 {}，{days} 天前只需 {}。", span(*now), span(*before)),
            "请查找持续增长的表或积压。确认此告警即表示接受新的耗时。",
        ),
        Finding::BadResult(flaw) => {
            let hollow = "请确认输入存在，且任务确实完成了工作。";
            let (what, advice) = match flaw {
                Flaw::Count { name, value, min: Some(min), .. } => {
                    (format!(" {name} 为 {value}，低于下限 {min}"), hollow)
                }
                Flaw::Count { name, value, max, .. } => {
                    (format!(" {name} 为 {value}，高于上限 {}", max.unwrap_or_default()), "请查看输出，找出问题所在。")
                }
                Flaw::TooQuick { took, least } => {
                    (format!("只用了 {}，正常应不少于 {}", span(*took), span(*least)), hollow)
                }
                Flaw::LoggedError => (format!("记录了错误{error}"), "它很可能捕获异常后继续运行了：请检查结果。"),
            };
            (format!("{name} 报告成功，但{what}。"), advice)
        }
        Finding::UpstreamFailed { upstream, started, due, state } => {
            let run = due.map_or_else(|| "最近一次运行".into(), |due| format!("在 {} 的运行", at(due)));
            let state = match state {
                UpstreamState::Failed => "失败了",
                UpstreamState::Running => "尚未结束",
                UpstreamState::Missed => "没有启动",
            };
            (
                format!("{name} 于 {}开始，但上游 {upstream} {run}{state}。", zoned(*started)),
                "它可能使用了过期数据：请在上游成功后重新运行。",
            )
        }
        Finding::HostSilent { heard, jobs, count } => (
            format!(
                "{name} 自 {}起没有任何上报，上次在其上运行的 {count} 个任务已漏跑：{}。",
                zoned(*heard),
                list(jobs, *count as usize)
            ),
            "主机、应用或其调度线程已停止，或无法连接 tickwatch。",
        ),
        Finding::SourceDown { error } => {
            (format!("无法读取数据源 {name}：{error}。"), "恢复读取之前，它的任务不受监控。")
        }
        Finding::MonitorGap { from, until, jobs, count } => (
            format!(
                "tickwatch 从 {}到 {} 中断监控 {}，可能漏收了这些任务的上报：{}。",
                zoned(*from),
                at(*until),
                span(*until - *from),
                list(jobs, *count as usize)
            ),
            "这些触发时间记为未观测，不算漏跑。各任务将在下次触发时重新判定。",
        ),
        Finding::DeliveryFailing { error } => {
            (format!("告警无法送达接收方 {name}：{error}。"), "告警会保留并重试 24 小时：请检查该服务和它的配置。")
        }
        Finding::StoreDown { error } => (
            format!("tickwatch 无法写入数据库：{error}。"),
            "恢复之前不接收事件，也不做判定：请检查磁盘空间和数据库服务。",
        ),
    };
    Diagnosis { facts, advice: advice.into() }
}

fn at(alert: &Alert, time: Timestamp) -> String {
    match local_time(alert, time) {
        (local, true) => clock_face(local).to_string(),
        (local, false) => format!("{}月{}日 {}", local.month(), local.day(), clock_face(local)),
    }
}

fn held(holders: &[Holder], size: u32, pool: &str, since: &str) -> String {
    let threads = if size == 1 { "唯一线程".into() } else { format!("全部 {size} 个线程") };
    let jobs: Vec<&Name> = holders.iter().map(|holder| &holder.job).collect();
    let by = match jobs.len() {
        0 => String::new(),
        known => format!(" {} {}", list(&jobs, known), if known < size as usize { "等" } else { "" }),
    };
    format!("线程池 {pool} 的{threads}自 {since}起一直被{by}占用")
}

fn miss_cause(alert: &Alert, cause: &MissCause, overtaken: bool) -> (String, &'static str) {
    match cause {
        MissCause::Unknown if overtaken => ("之后的运行已经开始。".into(), "请查看当时是否有发布或重启。"),
        MissCause::Unknown => (String::new(), "请确认调度器在运行，且任务仍处于启用状态。"),
        MissCause::NeverReported => {
            ("它从未上报过。".into(), "请确认它已部署、能连接 tickwatch，且上报的名称完全一致。")
        }
        MissCause::Misspelt { twin } => {
            (format!("有一次运行以 {twin} 的名称上报，是否就是它？"), "请让任务和配置使用相同的名称。")
        }
        MissCause::Locked => {
            ("所有尝试运行的主机都发现锁已被占用。".into(), "持锁者可能已退出：请释放锁，或等待它过期。")
        }
        MissCause::Overrun { since } => (
            format!("{} 开始的那次运行当时还没有结束。", at(alert, *since)),
            "请缩短耗时或加长周期；若跳过无害，请设置 `concurrency: skip`。",
        ),
        MissCause::PoolBlocked { pool, holders } => {
            let since = holders.iter().map(|holder| holder.since).max().unwrap_or(alert.opened);
            (
                format!(
                    "它没有可用线程：{}。",
                    held(holders, holders.len() as u32, pool, &format!("{} ", at(alert, since)))
                ),
                MORE_THREADS,
            )
        }
        MissCause::HostSilent { host, heard } => {
            (format!("它所在的主机 {host} 自 {} 起没有任何上报。", at(alert, *heard)), "请先检查该主机。")
        }
    }
}

fn list<T: Display>(items: &[T], total: usize) -> String {
    let names = items.iter().take(LISTED).map(T::to_string).collect::<Vec<_>>().join("、");
    if total > items.len().min(LISTED) { format!("{names} 等 {total} 个") } else { names }
}
